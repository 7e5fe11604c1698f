# An agent with the sidecar. docs/deploy.md has the steps.
apiVersion: v1
kind: Pod
metadata:
  name: bot
  labels: { standin: agent } # The network policies in standin.yaml go by this.
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  # The sidecar answers every query itself.
  dnsPolicy: None
  dnsConfig:
    nameservers: [127.0.0.1]
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: { type: RuntimeDefault }
    sysctls:
      - { name: net.ipv4.ip_unprivileged_port_start, value: "0" }
  initContainers:
    # With this restart policy it starts before the agent, and stops after it.
    - name: sidecar
      restartPolicy: Always
      image: standin # Built from deploy/Dockerfile, and pushed to your registry.
      args: [sidecar]
      # Written by `standin env`. It holds the agent's token and placeholders, and no key.
      envFrom:
        - secretRef: { name: bot }
      startupProbe:
        exec:
          command: [node, -e, "dns.resolve4('localhost', (error) => process.exit(error ? 1 : 0))"]
        periodSeconds: 1
        timeoutSeconds: 3
        failureThreshold: 30
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: trust, mountPath: /etc/standin, readOnly: true }
  containers:
    # Put your own image and command here.
    - name: agent
      image: node:26-bookworm-slim
      command: [node, -e, "fetch('https://api.github.com/user').then((reply) => reply.text()).then(console.log)"]
      envFrom:
        - secretRef: { name: bot }
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: trust, mountPath: /etc/standin, readOnly: true }
  volumes:
    - name: trust
      configMap: { name: standin-trust }
