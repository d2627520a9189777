# These expect job="demilog". The namespace and service labels tell installations apart, and shard
# marks a shard's servers. All three may be absent.
groups:
  - name: demilog
    rules:
      - alert: DemilogAbsent
        expr: absent(up{job="demilog"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Prometheus finds no server to scrape.

      - alert: DemilogNoReadyServer
        expr: max by (namespace, service, shard) (demilog_ready or 0 * up{job="demilog"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server of the installation, or of one shard, is ready. Calls fail.

      - alert: DemilogServerNotReady
        expr: (demilog_ready or 0 * up{job="demilog"}) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A server is down or still loading. Read its log.

      - alert: DemilogStoreDown
        expr: demilog_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A server cannot reach its store. Writes fail, and reads may be stale.

      - alert: DemilogServerBehind
        expr: >-
          (demilog_revision and demilog_ready == 1)
          < on (namespace, service) group_left max by (namespace, service) (demilog_revision offset 1m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A server lacks writes that another had a minute ago.

      - alert: DemilogDeviceMemoryLow
        expr: demilog_device_memory_planned_bytes / demilog_device_memory_limit_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes will soon be refused. Add shards, raise the budget or remove sketches.

      - alert: DemilogCollectionUnloaded
        expr: demilog_unloaded_collections > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A server refuses reads of a collection that does not fit. Raise its budget.

      - alert: DemilogDamagedSketches
        expr: demilog_damaged_sketches > 0
        labels: {severity: warning}
        annotations:
          summary: Sketches failed their checksums and are not served. The log names them.

      - alert: DemilogQueueWaitHigh
        expr: histogram_quantile(0.99, rate(demilog_queue_wait_seconds_bucket[5m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Work waits long for the device. Add replicas.

      - alert: DemilogRequestsFailing
        expr: >-
          sum by (namespace, service) (rate(demilog_requests_total{shard="",
            code=~"UNAVAILABLE|RESOURCE_EXHAUSTED|INTERNAL|UNKNOWN|DATA_LOSS"}[5m]))
          / sum by (namespace, service) (rate(demilog_requests_total{shard=""}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests fail for the server's own reasons.

      - alert: DemilogCallsDenied
        expr: sum by (namespace, service, code) (rate(demilog_calls_denied_total[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls keep being turned away. Check the callers' tokens and addresses.
