# Prometheus alert rules for any pool that is built with `.metrics(interval)`.
groups:
  - name: ebbpool
    rules:
      # Three signs, since what a full pool does depends on its settings. A scrape can miss a queue
      # that is full in bursts, but not the counters. An unbounded queue is never full.
      - alert: EbbpoolSaturated
        expr: |
          ebbpool_active_threads >= ebbpool_max_threads
            and ebbpool_queued_tasks >= 0.9 * ebbpool_queue_capacity_tasks
          or ebbpool_blocked_submitters > 0
          or rate(ebbpool_tasks_rejected_total[2m])
            + rate(ebbpool_tasks_discarded_total[2m])
            + rate(ebbpool_tasks_ran_on_caller_total[2m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} has been full, or turning tasks away, for 5 minutes.

      # For an unbounded or very long queue: at this pace, a new task would wait over a minute.
      - alert: EbbpoolBacklog
        expr: ebbpool_queued_tasks > 60 * rate(ebbpool_tasks_completed_total[2m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} has had over a minute's work queued for 5 minutes.

      - alert: EbbpoolStuck
        expr: |
          ebbpool_active_threads > 0
            and ebbpool_queued_tasks + ebbpool_blocked_submitters
              + rate(ebbpool_tasks_rejected_total[2m])
              + rate(ebbpool_tasks_discarded_total[2m])
              + rate(ebbpool_tasks_ran_on_caller_total[2m]) > 0
            and rate(ebbpool_tasks_completed_total[2m]) == 0
            and ebbpool_paused == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Pool {{ $labels.pool }} has more to do, and has finished no task for 3 minutes.

      # Set the limit above your longest healthy task.
      - alert: EbbpoolTaskStuck
        expr: ebbpool_longest_running_task_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: A task in pool {{ $labels.pool }} has run for over 5 minutes.
