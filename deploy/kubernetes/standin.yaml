# Two replicas on a PostgreSQL of yours. docs/deploy.md has the steps.

# First, so that the pods are told its address.
apiVersion: v1
kind: Service
metadata:
  name: standin
spec:
  selector: { app: standin }
  ports:
    - { name: proxy, port: 10255 }
---
# Not a Deployment: a pod's volume holds the audit records that the database has not taken yet.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: standin
spec:
  replicas: 2
  serviceName: standin
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: standin }
  template:
    metadata:
      labels: { app: standin }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 50
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: standin }
      containers:
        - name: standin
          image: standin # Built from deploy/Dockerfile, and pushed to your registry.
          # The admin API stays on the pod's loopback. Agents get the service by address, since their DNS is the sidecar.
          args: [serve, --proxy, "0.0.0.0:10255", --public-url, "http://$(STANDIN_SERVICE_HOST):10255"]
          env:
            - { name: STANDIN_HOME, value: /data/home }
            - name: STANDIN_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: standin, key: database-url }
            - name: STANDIN_MASTER_KEY
              valueFrom:
                secretKeyRef: { name: standin, key: master-key }
          ports:
            - { name: proxy, containerPort: 10255 }
          # There is no liveness probe on /ready: a restart would make a replica accept a database that was rolled back.
          readinessProbe:
            exec:
              command: [node, -e, "fetch('http://127.0.0.1:10254/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"]
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          lifecycle:
            # New connections keep coming until every node has heard that the pod is going.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: { cpu: 250m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: database-ca, mountPath: /etc/standin-database, readOnly: true }
      volumes:
        - { name: tmp, emptyDir: {} }
        # If the database's CA is not a public one, add it to the secret as database-ca, and end the URL with
        # ?sslrootcert=/etc/standin-database/ca.pem
        - name: database-ca
          secret:
            secretName: standin
            optional: true
            items:
              - { key: database-ca, path: ca.pem }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 5Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: standin
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: standin }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: standin
spec:
  podSelector:
    matchLabels: { app: standin }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { standin: agent }
      ports:
        - { port: 10255 }
---
# An agent reaches the proxy port and nothing else, not even the cluster's DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: standin-agents
spec:
  podSelector:
    matchLabels: { standin: agent }
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: { app: standin }
      ports:
        - { port: 10255 }
