name: read-only-web
description: The agent's own services, and GET and HEAD to any public host.
default: deny
rules:
  # A URL can carry data out, so give this policy only to agents that may publish what they read.
  - { name: read-the-web, host: "*", methods: [GET, HEAD], action: allow }
