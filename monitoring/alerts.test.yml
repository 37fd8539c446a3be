# Run with `promtool test rules monitoring/alerts.test.yml`. Each check lists every alert that is firing.
# Series have a sample a minute: `5x30` stays at 5 for 30 minutes, and `0+2x30` grows by 2 a minute.
rule_files:
  - alerts.yml

tests:
  - name: a backlog behind a limit or a pause is no emergency
    interval: 1m
    input_series:
      - { series: 'evenkeel_claims_busy_total{instance="a", queue="q"}', values: 0x30 }
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="ready"}', values: 10000x30 }
      - { series: 'evenkeel_oldest_wait_seconds{instance="a", queue="q"}', values: 86400+60x30 }
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_demand{instance="a", queue="q"}', values: 0x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="k", outcome="succeeded"}', values: 0x30 }
    promql_expr_test:
      - expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: a queue without workers is fine until its demand has waited
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="serve", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_demand{instance="serve", queue="q"}', values: 0x9 3x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="EvenkeelNoWorker", queue="q"}', value: 1 }

  - name: workers that start nothing are stalled, and reporters of one gauge are not added up
    interval: 1m
    input_series:
      - { series: 'evenkeel_claims_busy_total{instance="a", queue="q"}', values: 0x30 }
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_demand{instance="a", queue="q"}', values: 7x30 }
      - { series: 'evenkeel_demand{instance="serve", queue="q"}', values: 7x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="k", outcome="succeeded"}', values: 0x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="EvenkeelQueueStalled", queue="q"}', value: 1 }
    alert_rule_test:
      - alertname: EvenkeelQueueStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: { queue: q, severity: critical }
            exp_annotations:
              summary: The queue q has workers and 7 jobs that could start, but runs none.
              description: >-
                Run `evenkeel doctor`. The usual causes are a kind that no worker has a handler for, slots that are all
                taken by other queues, and an open transaction that holds the queue's lock.

  - name: a busy queue that keeps up is fine, even if no job is ever seen running
    interval: 1m
    input_series:
      - { series: 'evenkeel_claims_busy_total{instance="a", queue="q"}', values: 0x30 }
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_demand{instance="a", queue="q"}', values: 40x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="k", outcome="succeeded"}', values: 0+600x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 30m, exp_samples: [] }

  - name: demand beyond the pace is falling behind
    interval: 1m
    input_series:
      - { series: 'evenkeel_claims_busy_total{instance="a", queue="q"}', values: 0x30 }
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 16x30 }
      - { series: 'evenkeel_demand{instance="a", queue="q"}', values: 900x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="k", outcome="succeeded"}', values: 0+600x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="EvenkeelFallingBehind", queue="q"}', value: 1 }

  - name: demand at its cap is falling behind at any pace
    interval: 1m
    input_series:
      - { series: 'evenkeel_claims_busy_total{instance="a", queue="q"}', values: 0x30 }
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 16x30 }
      - { series: 'evenkeel_demand{instance="a", queue="q"}', values: 10000x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="k", outcome="succeeded"}', values: 0+60000x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="EvenkeelFallingBehind", queue="q"}', value: 1 }

  - name: no metrics at all
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x4 stale }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="EvenkeelMetricsAbsent"}', value: 1 }

  - name: a death is seen while the gauge is at its cap, and the alert ends
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="dead"}', values: 10000x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="k", outcome="dead"}', values: 0x4 1x25 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="EvenkeelJobsDied", queue="q"}', value: 1 }
      - { expr: *firing, eval_time: 25m, exp_samples: [] }

  - name: a death that no worker counted is seen beyond the gauge's cap, but old ones and a purge are not
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="dead"}', values: 10000x60 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="k", outcome="dead"}', values: 0x60 }
      - { series: 'evenkeel_last_death_timestamp_seconds{instance="a", queue="q"}', values: _x20 60x9 0x5 2150x24 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - { expr: *firing, eval_time: 35m, exp_samples: [] }
      - expr: *firing
        eval_time: 38m
        exp_samples:
          - { labels: '{alertname="EvenkeelJobsDied", queue="q"}', value: 1 }
      - { expr: *firing, eval_time: 52m, exp_samples: [] }

  - name: only a kind that fails both often and in a large share is failing
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="broken", outcome="failed"}', values: 0+10x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="broken", outcome="succeeded"}', values: 0+10x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="busy", outcome="failed"}', values: 0+10x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="busy", outcome="succeeded"}', values: 0+600x30 }
      - { series: 'evenkeel_attempts_total{instance="a", queue="q", kind="rare", outcome="failed"}', values: 0+0.5x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="EvenkeelAttemptsFailing", queue="q", kind="broken"}', value: 1 }

  - name: a short failover is no alert
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{instance="a", task="start"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{instance="b", task="start"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{instance="a", task="claim"}', values: 0x4 30x25 }
      - { series: 'evenkeel_database_errors_total{instance="b", task="claim"}', values: 0x4 30x25 }
    promql_expr_test:
      - { expr: *firing, eval_time: 6m, exp_samples: [] }
      - { expr: *firing, eval_time: 8m, exp_samples: [] }
      - { expr: *firing, eval_time: 15m, exp_samples: [] }

  - name: one worker with lasting errors is a warning
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{instance="a", task="start"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{instance="b", task="start"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{instance="a", task="claim"}', values: 0+30x30 }
      - { series: 'evenkeel_database_errors_total{instance="a", task="lease"}', values: 0+30x4 120x25 }
      - { series: 'evenkeel_database_errors_total{instance="b", task="claim"}', values: 0x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="EvenkeelDatabaseErrors", instance="a", task="claim"}', value: 1 }

  - name: all workers with lasting errors are an outage
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{instance="a", task="start"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{instance="b", task="start"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{instance="a", task="claim"}', values: 0+30x30 }
      - { series: 'evenkeel_database_errors_total{instance="b", task="lease"}', values: 0+30x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="EvenkeelDatabaseUnreachable"}', value: 1 }

  - name: a lapse and its rescue are seen, but a restart that resets the counters is not
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_lease_lapses_total{instance="a"}', values: 0x4 1x16 0x8 }
      - { series: 'evenkeel_jobs_rescued_total{instance="b"}', values: 0x4 6x16 0x8 }
      - { series: 'evenkeel_last_rescue_timestamp_seconds{instance="b"}', values: 0x4 290x16 0x8 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="EvenkeelLeaseLapsed", instance="a"}', value: 1 }
          - { labels: '{alertname="EvenkeelJobsRescued"}', value: 1 }
      - { expr: *firing, eval_time: 25m, exp_samples: [] }

  - name: a rescue and a lapse before a worker's first scrape are seen, also once it has gone
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="serve", queue="q", state="running"}', values: 0x40 }
      - { series: 'evenkeel_lease_lapses_total{instance="a"}', values: _x20 1x20 }
      - { series: 'evenkeel_jobs_rescued_total{instance="b"}', values: _x20 6 stale }
      - { series: 'evenkeel_last_rescue_timestamp_seconds{instance="b"}', values: _x20 1190 stale }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="EvenkeelLeaseLapsed", instance="a"}', value: 1 }
          - { labels: '{alertname="EvenkeelJobsRescued"}', value: 1 }
      - { expr: *firing, eval_time: 36m, exp_samples: [] }

  - name: a worker that restarts and rescues as many jobs as before is seen again
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{instance="a", queue="q", state="running"}', values: 0x40 }
      - { series: 'evenkeel_jobs_rescued_total{instance="a"}', values: 16x40 }
      - { series: 'evenkeel_last_rescue_timestamp_seconds{instance="a"}', values: 10x29 1790x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 29m, exp_samples: [] }
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="EvenkeelJobsRescued"}', value: 1 }

  - name: one installation's work hides neither another's stall nor its outage
    interval: 1m
    input_series:
      - { series: 'evenkeel_claims_busy_total{installation="eu", queue="q"}', values: 0x30 }
      - { series: 'evenkeel_demand{installation="eu", queue="q"}', values: 7x30 }
      - { series: 'evenkeel_jobs{installation="us", queue="q", state="running"}', values: 4x30 }
      - { series: 'evenkeel_installation_up{installation="us"}', values: 1x30 }
      - { series: 'evenkeel_installation_up{installation="asia"}', values: 0x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="EvenkeelQueueStalled", installation="eu", queue="q"}', value: 1 }
          - { labels: '{alertname="EvenkeelInstallationDown", installation="asia"}', value: 1 }

  - name: a worker's troubles are told for the installation in which it has them
    interval: 1m
    input_series:
      - { series: 'evenkeel_jobs{installation="us", queue="q", state="running"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{installation="us", instance="a", task="start"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{installation="us", instance="b", task="start"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{installation="eu", instance="a", task="start"}', values: 0x30 }
      - { series: 'evenkeel_database_errors_total{installation="eu", instance="a", task="claim"}', values: 0+30x30 }
      - { series: 'evenkeel_lease_lapses_total{installation="eu", instance="a"}', values: 0x24 1x5 }
      - { series: 'evenkeel_last_rescue_timestamp_seconds{installation="eu", instance="a"}', values: 0x24 1500x5 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="EvenkeelDatabaseUnreachable", installation="eu"}', value: 1 }
          - { labels: '{alertname="EvenkeelDatabaseErrors", installation="eu", instance="a", task="claim"}', value: 1 }
          - { labels: '{alertname="EvenkeelLeaseLapsed", installation="eu", instance="a"}', value: 1 }
          - { labels: '{alertname="EvenkeelJobsRescued", installation="eu"}', value: 1 }
