# Prometheus alert rules. `critical` means that no work is being done, and `warning` can wait for the morning.
#
# Every worker and `evenkeel serve` report the same gauges of a queue, so those are read with `max`. No rule looks at
# the size or age of the backlog: jobs behind a limit or a pause are meant to wait, and evenkeel_demand leaves them out.
groups:
  - name: evenkeel-queues
    rules:
      # Only a worker has evenkeel_claims_busy_total, and it has it for each of its queues from its start.
      - alert: EvenkeelNoWorker
        expr: max by (installation, queue) (evenkeel_demand) > 0 unless on (installation, queue) evenkeel_claims_busy_total
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No worker serves the queue {{ $labels.queue }}, where {{ $value }} jobs could start."
          description: >-
            Start a worker that has handlers for this queue, or find out why the autoscaler has not.
            If `evenkeel worker list` shows one, Prometheus does not scrape it.

      - alert: EvenkeelQueueStalled
        expr: |
          max by (installation, queue) (evenkeel_demand) > 0
          and on (installation, queue) evenkeel_claims_busy_total
          unless on (installation, queue) evenkeel_jobs{state="running"} > 0
          unless on (installation, queue) rate(evenkeel_attempts_total[5m]) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The queue {{ $labels.queue }} has workers and {{ $value }} jobs that could start, but runs none."
          description: >-
            Run `evenkeel doctor`. The usual causes are a kind that no worker has a handler for, slots that are all
            taken by other queues, and an open transaction that holds the queue's lock.

      # A busy queue always has some demand, so it is measured against the pace. Demand is counted up to 10,000.
      - alert: EvenkeelFallingBehind
        expr: |
          (
            max by (installation, queue) (evenkeel_demand) > 60 * sum by (installation, queue) (rate(evenkeel_attempts_total[5m]))
            or max by (installation, queue) (evenkeel_demand) >= 10000
          )
          and on (installation, queue) evenkeel_claims_busy_total
          and on (installation, queue) (evenkeel_jobs{state="running"} > 0 or rate(evenkeel_attempts_total[5m]) > 0)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} jobs of the queue {{ $labels.queue }} wait for nothing but a worker."
          description: >-
            If the slots are all in use, add workers or slots, or look for handlers that have become slow.
            If slots are free, run `evenkeel doctor`.

      - alert: EvenkeelMetricsAbsent
        expr: absent(evenkeel_jobs)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Neither a worker nor `evenkeel serve` is being scraped, so no other alert can fire.
          description: >-
            Check that workers are running, and Prometheus's targets. If workers scale to zero, scrape `evenkeel serve` too.

  - name: evenkeel-jobs
    rules:
      # The time misses a dead job that was retried or deleted within seconds. The counter has that one, but misses
      # those that die in a rescue, at a deadline or in a fetch.
      - alert: EvenkeelJobsDied
        expr: |
          max by (installation, queue) (evenkeel_last_death_timestamp_seconds > 0) > time() - 15 * 60
          or sum by (installation, queue) (increase(evenkeel_attempts_total{outcome="dead"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Jobs of the queue {{ $labels.queue }} have died in the last 15 minutes."
          description: >-
            They will not run again by themselves. Find them with `evenkeel job list`, read their errors with
            `evenkeel job show`, remove the cause, and then run `evenkeel job retry`.

      - alert: EvenkeelAttemptsFailing
        expr: |
          sum by (installation, queue, kind) (rate(evenkeel_attempts_total{outcome=~"failed|dead"}[10m]))
            / sum by (installation, queue, kind) (rate(evenkeel_attempts_total{outcome=~"succeeded|failed|dead"}[10m])) > 0.25
          and sum by (installation, queue, kind) (increase(evenkeel_attempts_total{outcome=~"failed|dead"}[10m])) >= 10
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts at {{ $labels.kind }} in the queue {{ $labels.queue }} fail."
          description: >-
            Read the errors in the workers' logs. If a service that the handler needs is down, `evenkeel queue pause`
            keeps jobs from using up their attempts.

  - name: evenkeel-workers
    rules:
      # A worker has the counter of the task `start` for each installation that it serves, even before it gets through.
      - alert: EvenkeelDatabaseUnreachable
        expr: |
          count by (installation) (count by (installation, job, instance) (rate(evenkeel_database_errors_total{task=~"start|claim|lease"}[2m]) > 0))
          >= count by (installation) (evenkeel_database_errors_total{task="start"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "Every worker{{ with $labels.installation }} of {{ . }}{{ end }} keeps failing to claim jobs or to hold its lease."
          description: >-
            Check PostgreSQL, its pooler and the network. The workers log the error, and resume by themselves.
            Until then the queues' gauges keep their last values.

      # Only a worker or `evenkeel serve` with several installations has this gauge.
      - alert: EvenkeelInstallationDown
        expr: max by (installation) (evenkeel_installation_up) == 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "Nothing can work with the installation {{ $labels.installation }}."
          description: A worker's /readyz says whether it waits for that database, or what is wrong with the schema.

      - alert: EvenkeelDatabaseErrors
        expr: sum by (installation, job, instance, task) (rate(evenkeel_database_errors_total[2m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The database calls of the task {{ $labels.task }} keep failing on {{ $labels.instance }}."
          description: Search that worker's log for "a database call failed", which gives the error, and run `evenkeel doctor`.

      # A series that is above 0 at its first scrape shows no increase.
      - alert: EvenkeelLeaseLapsed
        expr: |
          sum by (installation, job, instance) (
            increase(evenkeel_lease_lapses_total[15m]) > 0
            or (evenkeel_lease_lapses_total > 0 unless last_over_time(evenkeel_lease_lapses_total[1h] offset 15m))
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} could not renew its lease, and stopped its handlers."
          description: >-
            Its jobs run again, unless they run at most once. Look for a failover, a network fault or a frozen
            process at that time. If such pauses are normal for you, lengthen the lease.

      - alert: EvenkeelJobsRescued
        expr: max by (installation) (max_over_time(evenkeel_last_rescue_timestamp_seconds[15m]) > 0) > time() - 15 * 60
        labels:
          severity: warning
        annotations:
          summary: Jobs were taken back from workers that vanished in the last 15 minutes.
          description: >-
            Look for workers that crashed, ran out of memory, or were killed before their shutdown deadline.
