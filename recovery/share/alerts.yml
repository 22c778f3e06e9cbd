# Prometheus alert rules for the gauges of `xatm serve` and `xatm status --prometheus`.
# "The runbook" is share/doc/xatm/operations/runbook.md.
groups:
  - name: xatm
    rules:
      # The second half is for gauges that come through a text file, which has no `up` of its own.
      - alert: XatmNotScraped
        expr: up{job="xatm"} == 0 or on () absent(xatm_status)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: No gauges arrive from xatm, so its other alerts cannot fire.
          description: Check that `xatm serve` runs and the token is right, or that the timer runs.

      - alert: XatmNeedsPerson
        expr: xatm_status == 4
        labels:
          severity: critical
        annotations:
          summary: Job {{ $labels.name }} is refused, or has a mixed outcome or parked work.
          description: Run `xatm status`, and follow the runbook. Waiting will not mend it.

      # Waiters give up and come back, so a scrape that sees none must not start the count again.
      - alert: XatmRowsLocked
        expr: >
          max_over_time(xatm_blocked_sessions[1m]) > 0
          and (xatm_unfinished_transactions > 0 or max_over_time(xatm_stuck_transactions[1m]) > 0)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A crashed or hung transaction of job {{ $labels.name }} blocks other sessions.
          description: Run `xatm status`. Use `xatm recover` if its owner is dead, `xatm end` if it hangs.

      - alert: XatmResourceDown
        expr: xatm_resource_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Job {{ $labels.name }} cannot read resource {{ $labels.resource }}.
          description: Run `xatm status` for the cause. Once the server is back, run `xatm recover`.

      - alert: XatmNotClean
        expr: xatm_status > 0 < 4
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Job {{ $labels.name }} has unfinished or stuck work, or a wrong setting.
          description: Run `xatm status`, which names the transaction, run or queue and what to do.

      - alert: XatmBatchStopped
        expr: xatm_batch_items_left > 0 and xatm_batch_copies == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Batch {{ $labels.run }} of job {{ $labels.name }} has items left, and is not running.
          description: Run it again under the same name, or give it up with `xatm prune --run`.
