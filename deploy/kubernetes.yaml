# Make the token first:
#
#   kubectl create secret generic blockmove --from-literal=token="$(openssl rand -hex 24)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blockmove
spec:
  replicas: 2
  # Clients may cache a name's addresses for 30 seconds. So no old worker is stopped until a new one
  # has been listed for longer than that.
  minReadySeconds: 35
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app: blockmove
  template:
    metadata:
      labels:
        app: blockmove
    spec:
      # Longer than the preStop sleep plus the drain timeout, so that a worker is never killed while
      # it drains.
      terminationGracePeriodSeconds: 70
      # Service links would add BLOCKMOVE_* variables of their own.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: blockmove:0.3.0
          args:
            - serve
            - --drain-timeout=25s
            - --metrics-listen=0.0.0.0:9090
            # Keep this equal to the CPU request below, which the worker cannot see.
            - --workers=2
          env:
            # The worker chooses its limits to fit the container's.
            - name: BLOCKMOVE_MAX_MEMORY
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
            - name: BLOCKMOVE_TOKEN
              valueFrom:
                secretKeyRef:
                  name: blockmove
                  key: token
          ports:
            - name: grpc
              containerPort: 50051
            - name: metrics
              containerPort: 9090
          # A worker that has been removed from DNS goes on serving until clients have noticed. This
          # form of sleep needs no shell in the image, but needs Kubernetes 1.30.
          lifecycle:
            preStop:
              sleep:
                seconds: 35
          # Health needs no token. Kubernetes's gRPC probes cannot speak TLS: with TLS, probe
          # /ready on the metrics port instead.
          readinessProbe:
            grpc:
              port: 50051
            periodSeconds: 2
          livenessProbe:
            grpc:
              port: 50051
            periodSeconds: 15
          resources:
            requests:
              cpu: "2"
              memory: 256Mi
            limits:
              memory: 768Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
# Headless, so that its name gives every ready worker's address. A cluster IP would balance
# connections, and so pin all of a client's streams to one worker.
apiVersion: v1
kind: Service
metadata:
  name: blockmove
spec:
  clusterIP: None
  selector:
    app: blockmove
  ports:
    - name: grpc
      port: 50051
    - name: metrics
      port: 9090
