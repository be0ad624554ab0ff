# promtool test rules docs/alerts.test.yml
# Each series has a sample a minute: `4x10` stays at 4, and `0+60x10` rises by 60.
rule_files: [alerts.yml]

tests:
  - name: a busy pool that keeps up, with one burst of refusals
    interval: 1m
    input_series:
      - { series: 'ebbpool_active_threads{pool="db"}', values: 4x10 }
      - { series: 'ebbpool_max_threads{pool="db"}', values: 4x10 }
      - { series: 'ebbpool_queued_tasks{pool="db"}', values: 10x10 }
      - { series: 'ebbpool_queue_capacity_tasks{pool="db"}', values: 100x10 }
      - { series: 'ebbpool_tasks_completed_total{pool="db"}', values: 0+600x10 }
      - { series: 'ebbpool_longest_running_task_seconds{pool="db"}', values: 2x10 }
      - { series: 'ebbpool_blocked_submitters{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_paused{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_rejected_total{pool="db"}', values: 0 0 50x8 }
      - { series: 'ebbpool_tasks_discarded_total{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_ran_on_caller_total{pool="db"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 7m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 10m
        exp_samples: []

  - name: an idle pool
    interval: 1m
    input_series:
      - { series: 'ebbpool_active_threads{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_max_threads{pool="db"}', values: 4x10 }
      - { series: 'ebbpool_queued_tasks{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_queue_capacity_tasks{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_completed_total{pool="db"}', values: 7x10 }
      - { series: 'ebbpool_longest_running_task_seconds{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_blocked_submitters{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_paused{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_rejected_total{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_discarded_total{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_ran_on_caller_total{pool="db"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 10m
        exp_samples: []

  - name: every thread is busy and the queue is nearly full
    interval: 1m
    input_series:
      - { series: 'ebbpool_active_threads{pool="db"}', values: 4x10 }
      - { series: 'ebbpool_max_threads{pool="db"}', values: 4x10 }
      - { series: 'ebbpool_queued_tasks{pool="db"}', values: 95x10 }
      - { series: 'ebbpool_queue_capacity_tasks{pool="db"}', values: 100x10 }
      - { series: 'ebbpool_tasks_completed_total{pool="db"}', values: 0+600x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="EbbpoolSaturated"}', value: 1 }

  - name: submitters are blocked
    interval: 1m
    input_series:
      - { series: 'ebbpool_blocked_submitters{pool="db"}', values: 2x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="EbbpoolSaturated"}', value: 1 }

  - name: tasks keep being refused
    interval: 1m
    input_series:
      - { series: 'ebbpool_tasks_rejected_total{pool="db"}', values: 0+5x10 }
      - { series: 'ebbpool_tasks_discarded_total{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_ran_on_caller_total{pool="db"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="EbbpoolSaturated"}', value: 1 }

  - name: a long queue falls behind
    interval: 1m
    input_series:
      - { series: 'ebbpool_active_threads{pool="db"}', values: 4x10 }
      - { series: 'ebbpool_max_threads{pool="db"}', values: 4x10 }
      - { series: 'ebbpool_queued_tasks{pool="db"}', values: 1000+500x10 }
      - { series: 'ebbpool_queue_capacity_tasks{pool="db"}', values: 1000000x10 }
      - { series: 'ebbpool_tasks_completed_total{pool="db"}', values: 0+600x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="EbbpoolBacklog"}', value: 1 }

  - name: every thread hangs
    interval: 1m
    input_series:
      - { series: 'ebbpool_active_threads{pool="db"}', values: 4x10 }
      - { series: 'ebbpool_queued_tasks{pool="db"}', values: 0 0 3x8 }
      - { series: 'ebbpool_tasks_completed_total{pool="db"}', values: 0 600 1200x8 }
      - { series: 'ebbpool_longest_running_task_seconds{pool="db"}', values: 0 0 0+60x8 }
      - { series: 'ebbpool_blocked_submitters{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_paused{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_rejected_total{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_discarded_total{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_ran_on_caller_total{pool="db"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="EbbpoolStuck"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="EbbpoolStuck"}', value: 1 }
          - { labels: '{alertname="EbbpoolTaskStuck"}', value: 1 }
          - { labels: '{alertname="EbbpoolBacklog"}', value: 1 }

  - name: a paused pool is not stuck
    interval: 1m
    input_series:
      - { series: 'ebbpool_active_threads{pool="db"}', values: 1x10 }
      - { series: 'ebbpool_queued_tasks{pool="db"}', values: 3x10 }
      - { series: 'ebbpool_tasks_completed_total{pool="db"}', values: 7x10 }
      - { series: 'ebbpool_blocked_submitters{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_paused{pool="db"}', values: 1x10 }
      - { series: 'ebbpool_tasks_rejected_total{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_discarded_total{pool="db"}', values: 0x10 }
      - { series: 'ebbpool_tasks_ran_on_caller_total{pool="db"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", pool="db"})
        eval_time: 4m
        exp_samples: []
