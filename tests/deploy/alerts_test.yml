# For `promtool test rules`. A series has one value a minute.
rule_files:
  - ../../deploy/monitoring/alerts.yml

tests:
  - name: nothing to scrape
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: '1x20'}
    alert_rule_test:
      - {alertname: DemilogAbsent, eval_time: 5m}
      - alertname: DemilogAbsent
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: demilog}
            exp_annotations:
              summary: Prometheus finds no server to scrape.

  - name: one shard has lost a replica, and the other has none ready
    interval: 1m
    input_series:
      - {series: 'up{job="demilog", shard="0", instance="a"}', values: '1x40'}
      - {series: 'demilog_ready{job="demilog", shard="0", instance="a"}', values: '1x40'}
      - {series: 'up{job="demilog", shard="0", instance="b"}', values: '0x40'}
      - {series: 'up{job="demilog", shard="1", instance="c"}', values: '1x40'}
      - {series: 'demilog_ready{job="demilog", shard="1", instance="c"}', values: '0x40'}
    alert_rule_test:
      - {alertname: DemilogAbsent, eval_time: 35m}
      - alertname: DemilogNoReadyServer
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, shard: "1"}
            exp_annotations:
              summary: No server of the installation, or of one shard, is ready. Calls fail.
      - {alertname: DemilogServerNotReady, eval_time: 20m}
      - alertname: DemilogServerNotReady
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, job: demilog, shard: "0", instance: b}
            exp_annotations:
              summary: A server is down or still loading. Read its log.
          - exp_labels: {severity: warning, job: demilog, shard: "1", instance: c}
            exp_annotations:
              summary: A server is down or still loading. Read its log.

  - name: a short outage of the store, and a long one
    interval: 1m
    input_series:
      - {series: 'demilog_store_up', values: '1 0 1 0x5'}
    alert_rule_test:
      - {alertname: DemilogStoreDown, eval_time: 1m}
      - alertname: DemilogStoreDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A server cannot reach its store. Writes fail, and reads may be stale.

  - name: one server is stuck; the others trail a little, load or have another store
    interval: 1m
    input_series:
      - {series: 'demilog_revision{service="x", instance="head"}', values: '100+100x10'}
      - {series: 'demilog_revision{service="x", instance="trailing"}', values: '90+100x10'}
      - {series: 'demilog_revision{service="x", instance="stuck"}', values: '100x10'}
      - {series: 'demilog_revision{service="x", instance="loading"}', values: '0x10'}
      - {series: 'demilog_revision{service="y", instance="other"}', values: '5x10'}
      - {series: 'demilog_ready{service="x", instance="head"}', values: '1x10'}
      - {series: 'demilog_ready{service="x", instance="trailing"}', values: '1x10'}
      - {series: 'demilog_ready{service="x", instance="stuck"}', values: '1x10'}
      - {series: 'demilog_ready{service="x", instance="loading"}', values: '0x10'}
      - {series: 'demilog_ready{service="y", instance="other"}', values: '1x10'}
    alert_rule_test:
      - alertname: DemilogServerBehind
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, service: x, instance: stuck}
            exp_annotations:
              summary: A server lacks writes that another had a minute ago.

  - name: memory fills up
    interval: 1m
    input_series:
      - {series: 'demilog_device_memory_planned_bytes', values: '85x15 95x15'}
      - {series: 'demilog_device_memory_limit_bytes', values: '100x31'}
    alert_rule_test:
      - {alertname: DemilogDeviceMemoryLow, eval_time: 15m}
      - alertname: DemilogDeviceMemoryLow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Writes will soon be refused. Add shards, raise the budget or remove sketches.

  - name: a collection stops fitting, and a sketch is damaged
    interval: 1m
    input_series:
      - {series: 'demilog_unloaded_collections', values: '0x3 1x3'}
      - {series: 'demilog_damaged_sketches', values: '0x3 1x3'}
    alert_rule_test:
      - {alertname: DemilogCollectionUnloaded, eval_time: 3m}
      - alertname: DemilogCollectionUnloaded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A server refuses reads of a collection that does not fit. Raise its budget.
      - {alertname: DemilogDamagedSketches, eval_time: 3m}
      - alertname: DemilogDamagedSketches
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Sketches failed their checksums and are not served. The log names them.

  - name: a tenth of one server's work waits long
    interval: 1m
    input_series:
      - {series: 'demilog_queue_wait_seconds_bucket{instance="calm", le="0.1"}', values: '0+100x20'}
      - {series: 'demilog_queue_wait_seconds_bucket{instance="calm", le="1"}', values: '0+100x20'}
      - {series: 'demilog_queue_wait_seconds_bucket{instance="calm", le="+Inf"}', values: '0+100x20'}
      - {series: 'demilog_queue_wait_seconds_bucket{instance="busy", le="0.1"}', values: '0+90x20'}
      - {series: 'demilog_queue_wait_seconds_bucket{instance="busy", le="1"}', values: '0+100x20'}
      - {series: 'demilog_queue_wait_seconds_bucket{instance="busy", le="+Inf"}', values: '0+100x20'}
    alert_rule_test:
      - alertname: DemilogQueueWaitHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: busy}
            exp_annotations:
              summary: Work waits long for the device. Add replicas.

  - name: the server's failures count, and neither the caller's nor a shard's do
    interval: 1m
    input_series:
      - {series: 'demilog_requests_total{service="x", code="OK"}', values: '0+90x15'}
      - {series: 'demilog_requests_total{service="x", code="UNAVAILABLE"}', values: '0+10x15'}
      - {series: 'demilog_requests_total{service="y", code="NOT_FOUND"}', values: '0+90x15'}
      - {series: 'demilog_requests_total{service="y", code="UNAVAILABLE", shard="0"}', values: '0+90x15'}
    alert_rule_test:
      - alertname: DemilogRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, service: x}
            exp_annotations:
              summary: Over 5% of requests fail for the server's own reasons.

  - name: a few calls are denied, and many
    interval: 1m
    input_series:
      - {series: 'demilog_calls_denied_total{code="PERMISSION_DENIED"}', values: '0+5x20'}
      - {series: 'demilog_calls_denied_total{code="UNAUTHENTICATED"}', values: '0+120x20'}
    alert_rule_test:
      - alertname: DemilogCallsDenied
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, code: UNAUTHENTICATED}
            exp_annotations:
              summary: Calls keep being turned away. Check the callers' tokens and addresses.
