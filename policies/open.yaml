name: open
description: Any public host. Secrets still go only to the hosts they are bound to.
default: allow
rules: []
