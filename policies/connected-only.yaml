name: connected-only
description: Only the hosts of the agent's own secrets, and those services' download hosts.
default: deny
rules: []
