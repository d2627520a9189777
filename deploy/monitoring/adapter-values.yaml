# Values for the prometheus-adapter chart. They define the metric that demilog's autoscalers read.
rules:
  custom:
    - seriesQuery: demilog_queue_wait_seconds_count{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name:
        as: demilog_mean_queue_wait_seconds
      # The clamp makes an idle pod read 0, and not 0/0.
      metricsQuery: >-
        sum by (<<.GroupBy>>) (rate(demilog_queue_wait_seconds_sum{<<.LabelMatchers>>}[2m]))
        / clamp_min(sum by (<<.GroupBy>>) (rate(demilog_queue_wait_seconds_count{<<.LabelMatchers>>}[2m])), 1)
