# For `promtool test rules`. A check without exp_alerts expects silence.
rule_files:
  - ../../recovery/share/alerts.yml
evaluation_interval: 30s

tests:
  - name: a healthy busy job, whose transactions wait for each other
    interval: 1m
    input_series:
      - {series: 'up{job="xatm"}', values: 1x40}
      - {series: 'up{job="other"}', values: 0x40}
      - {series: 'xatm_status{name="shop"}', values: 0x40}
      - {series: 'xatm_blocked_sessions{name="shop"}', values: 3x40}
      - {series: 'xatm_unfinished_transactions{name="shop"}', values: 0x40}
      - {series: 'xatm_stuck_transactions{name="shop"}', values: 0x40}
      - {series: 'xatm_resource_up{name="shop",resource="orders"}', values: 1x40}
      - {series: 'xatm_batch_items_left{name="shop",run="march"}', values: 900-10x40}
      - {series: 'xatm_batch_copies{name="shop",run="march"}', values: 2x40}
    alert_rule_test:
      - {eval_time: 40m, alertname: XatmNotScraped}
      - {eval_time: 40m, alertname: XatmNeedsPerson}
      - {eval_time: 40m, alertname: XatmRowsLocked}
      - {eval_time: 40m, alertname: XatmResourceDown}
      - {eval_time: 40m, alertname: XatmNotClean}
      - {eval_time: 40m, alertname: XatmBatchStopped}

  - name: one of two consoles is down
    interval: 1m
    input_series:
      - {series: 'up{job="xatm",instance="a"}', values: 0x5}
      - {series: 'up{job="xatm",instance="b"}', values: 1x5}
      - {series: 'xatm_status{name="shop"}', values: 0x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: XatmNotScraped}
      - eval_time: 3m
        alertname: XatmNotScraped
        exp_alerts:
          - exp_labels: {severity: warning, job: xatm, instance: a}
            exp_annotations:
              summary: No gauges arrive from xatm, so its other alerts cannot fire.
              description: Check that `xatm serve` runs and the token is right, or that the timer runs.

  - name: the only console is down, which is one alert
    interval: 1m
    input_series:
      - {series: 'up{job="xatm",instance="a"}', values: 0x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: XatmNotScraped
        exp_alerts:
          - exp_labels: {severity: warning, job: xatm, instance: a}
            exp_annotations:
              summary: No gauges arrive from xatm, so its other alerts cannot fire.
              description: Check that `xatm serve` runs and the token is right, or that the timer runs.

  - name: the text file goes missing
    interval: 1m
    input_series:
      - {series: 'xatm_status{name="shop"}', values: 0 0 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: XatmNotScraped}
      - eval_time: 5m
        alertname: XatmNotScraped
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No gauges arrive from xatm, so its other alerts cannot fire.
              description: Check that `xatm serve` runs and the token is right, or that the timer runs.

  - name: each exit status
    interval: 1m
    input_series:
      - {series: 'xatm_status{name="parked"}', values: 4x6}
      - {series: 'xatm_status{name="stuck"}', values: 3x6}
      - {series: 'xatm_status{name="wrong"}', values: 2x6}
      - {series: 'xatm_status{name="recovered"}', values: 3 3 3 0x3}
    alert_rule_test:
      - eval_time: 0m
        alertname: XatmNeedsPerson
        exp_alerts:
          - exp_labels: {severity: critical, name: parked}
            exp_annotations:
              summary: Job parked is refused, or has a mixed outcome or parked work.
              description: Run `xatm status`, and follow the runbook. Waiting will not mend it.
      - {eval_time: 4m, alertname: XatmNotClean}
      - eval_time: 6m
        alertname: XatmNotClean
        exp_alerts:
          - exp_labels: {severity: warning, name: stuck}
            exp_annotations:
              summary: Job stuck has unfinished or stuck work, or a wrong setting.
              description: Run `xatm status`, which names the transaction, run or queue and what to do.
          - exp_labels: {severity: warning, name: wrong}
            exp_annotations:
              summary: Job wrong has unfinished or stuck work, or a wrong setting.
              description: Run `xatm status`, which names the transaction, run or queue and what to do.

  - name: a crash and a hang block others, and a third job blocks nobody
    interval: 30s
    input_series:
      - {series: 'xatm_blocked_sessions{name="crashed"}', values: 1x8}
      - {series: 'xatm_unfinished_transactions{name="crashed"}', values: 1x8}
      - {series: 'xatm_blocked_sessions{name="hung"}', values: 1 0 1 0 1 0 1 0 1}
      - {series: 'xatm_stuck_transactions{name="hung"}', values: 1 0 1 0 1 0 1 0 1}
      - {series: 'xatm_blocked_sessions{name="alone"}', values: 0x8}
      - {series: 'xatm_unfinished_transactions{name="alone"}', values: 1x8}
    alert_rule_test:
      - {eval_time: 1m, alertname: XatmRowsLocked}
      - eval_time: 3m30s
        alertname: XatmRowsLocked
        exp_alerts:
          - exp_labels: {severity: critical, name: crashed}
            exp_annotations:
              summary: A crashed or hung transaction of job crashed blocks other sessions.
              description: Run `xatm status`. Use `xatm recover` if its owner is dead, `xatm end` if it hangs.
          - exp_labels: {severity: critical, name: hung}
            exp_annotations:
              summary: A crashed or hung transaction of job hung blocks other sessions.
              description: Run `xatm status`. Use `xatm recover` if its owner is dead, `xatm end` if it hangs.

  - name: one resource is down, and another restarts
    interval: 1m
    input_series:
      - {series: 'xatm_resource_up{name="shop",resource="ledger"}', values: 0x3}
      - {series: 'xatm_resource_up{name="shop",resource="orders"}', values: 1 1 0 1}
    alert_rule_test:
      - eval_time: 2m
        alertname: XatmResourceDown
        exp_alerts:
          - exp_labels: {severity: critical, name: shop, resource: ledger}
            exp_annotations:
              summary: Job shop cannot read resource ledger.
              description: Run `xatm status` for the cause. Once the server is back, run `xatm recover`.

  - name: one of two batches has no copy
    interval: 1m
    input_series:
      - {series: 'xatm_batch_items_left{name="shop",run="march"}', values: 5x31}
      - {series: 'xatm_batch_copies{name="shop",run="march"}', values: 0x31}
      - {series: 'xatm_batch_items_left{name="shop",run="april"}', values: 5x31}
      - {series: 'xatm_batch_copies{name="shop",run="april"}', values: 1x31}
    alert_rule_test:
      - {eval_time: 29m, alertname: XatmBatchStopped}
      - eval_time: 31m
        alertname: XatmBatchStopped
        exp_alerts:
          - exp_labels: {severity: warning, name: shop, run: march}
            exp_annotations:
              summary: Batch march of job shop has items left, and is not running.
              description: Run it again under the same name, or give it up with `xatm prune --run`.
