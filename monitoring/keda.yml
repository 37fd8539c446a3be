# Scales the workers of the queue `exports` with KEDA, down to none. Prometheus must also scrape `evenkeel serve`,
# which reports the demand while no worker does.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: exports-worker
spec:
  scaleTargetRef:
    name: exports-worker
  minReplicaCount: 0
  # Each worker opens connections, so keep this within what the database allows.
  maxReplicaCount: 20
  pollingInterval: 15
  cooldownPeriod: 300
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          # A worker that is removed may interrupt its jobs, so shrink slowly.
          stabilizationWindowSeconds: 300
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # The slots that are wanted. Demand alone would fall to 0 as soon as there are enough, and remove busy workers.
        # Each worker reports the same figures, and serves the queue in every installation.
        query: sum(max by (installation) (evenkeel_demand{queue="exports"})) + sum(max by (installation) (evenkeel_jobs{queue="exports", state="running"}))
        # The slots of one worker.
        threshold: "16"
        # No data is an error, which leaves the workers as they are. Otherwise it would count as no work.
        ignoreNullValues: "false"
