# An agent whose network is internal, and holds nothing but Standin's proxy port. docs/deploy.md has the steps.
name: standin

x-locked-down: &locked-down
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-standin: &standin
  <<: *locked-down
  build: { context: .., dockerfile: deploy/Dockerfile }
  read_only: true
  tmpfs: [/tmp]
  restart: unless-stopped

# Written by `standin env`, once the server is up. It holds the agent's token and placeholders, and no key.
x-agent-env: &agent-env
  - { path: agent.env, required: false }

services:
  standin:
    <<: *standin
    # The admin API stays on this container's loopback: use `docker compose exec standin standin ...`.
    command: [serve, --proxy, "10.213.0.2:10255", --admin, "127.0.0.1:10254", --public-url, "http://10.213.0.2:10255"]
    volumes: ["data:/data"]
    networks:
      agents: { ipv4_address: 10.213.0.2 }
      outside: {}
    sysctls: { net.ipv4.ip_forward: 0 }
    stop_grace_period: 45s
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:10254/health').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 5s

  sidecar:
    <<: *standin
    command: [sidecar]
    env_file: *agent-env
    volumes:
      - { type: bind, source: ../certs, target: /etc/standin, read_only: true }
    networks:
      agents: { ipv4_address: 10.213.0.3 }
    sysctls: { net.ipv4.ip_unprivileged_port_start: 0 }
    depends_on:
      standin: { condition: service_healthy }
    healthcheck:
      test:
        [
          CMD,
          node,
          -e,
          "const r = new dns.Resolver(); r.setServers(['127.0.0.1']); r.resolve4('localhost', (e) => process.exit(e ? 1 : 0))",
        ]
      interval: 5s

  # Put your own image and command here.
  agent:
    <<: *locked-down
    image: node:26-bookworm-slim
    user: node
    command: [node, -e, "fetch('https://api.github.com/user').then((reply) => reply.text()).then(console.log)"]
    env_file: *agent-env
    network_mode: service:sidecar
    volumes:
      - { type: bind, source: ../certs, target: /etc/standin, read_only: true }
      - { type: bind, source: ./resolv.conf, target: /etc/resolv.conf, read_only: true }
    depends_on:
      sidecar: { condition: service_healthy }

networks:
  agents:
    internal: true
    # Otherwise the host has an address on this network, and its services can be reached from it.
    driver_opts: { com.docker.network.bridge.inhibit_ipv4: "true" }
    ipam:
      config: [{ subnet: 10.213.0.0/24 }]
  outside: {}

volumes:
  data: {}
