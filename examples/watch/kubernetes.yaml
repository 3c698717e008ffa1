# kubectl apply -f kubernetes.yaml
# The image is your own: docker build -t lancecompact:local .
# The Secret lancecompact has the bucket's credentials, such as AWS_ACCESS_KEY_ID.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lancecompact
spec:
  # A second one does no harm, as during a rolling update, but gains nothing.
  replicas: 1
  selector:
    matchLabels: { app: lancecompact }
  template:
    metadata:
      labels: { app: lancecompact }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      securityContext: { runAsNonRoot: true, runAsUser: 65532 }
      containers:
        - name: watch
          image: lancecompact:local
          command: [lancecompact, watch]
          args:
            - s3://example-bucket/lake
            - --older-than=7d
            - --log-format=json
            - --listen=0.0.0.0:9464
          envFrom:
            - secretRef: { name: lancecompact }
          ports:
            - { name: status, containerPort: 9464 }
          readinessProbe:
            httpGet: { path: /healthz, port: status }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            # The jobs together keep to half of this.
            limits: { memory: 2Gi }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true }
          volumeMounts:
            # Large index builds spill here.
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
