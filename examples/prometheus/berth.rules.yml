---
# Alerts on the metrics that berth_metrics_dir gives. The thresholds assume that each playbook runs daily.
groups:
  - name: berth
    rules:
      - alert: BerthPlaybookStopped
        expr: time() - berth_last_run_timestamp_seconds > 36 * 3600
        labels: {severity: warning}
        annotations:
          summary: The playbook {{ $labels.playbook }} has not run on {{ $labels.instance }} for 36 hours

      - alert: BerthPlaybookFailed
        expr: berth_last_run_success == 0
        labels: {severity: warning}
        annotations:
          summary: The playbook {{ $labels.playbook }} failed on {{ $labels.instance }}

      - alert: BerthBackupTooOld
        expr: time() - berth_container_last_backup_timestamp_seconds > 36 * 3600
        labels: {severity: critical}
        annotations:
          summary: The container {{ $labels.container }} on {{ $labels.instance }} has no backup from the last 36 hours

      - alert: BerthBackupFailed
        expr: berth_container_backup_failed == 1
        labels: {severity: critical}
        annotations:
          summary: The last backup of {{ $labels.container }} on {{ $labels.instance }} failed

      - alert: BerthCriticalFinding
        expr: berth_findings{severity="critical"} > 0
        labels: {severity: critical}
        annotations:
          summary: The audit has the finding {{ $labels.code }} on {{ $labels.instance }}

      - alert: BerthContainerDown
        expr: berth_findings{playbook="status", code=~"missing|not_running"} > 0
        labels: {severity: critical}
        annotations:
          summary: A listed container on {{ $labels.instance }} is {{ $labels.code }}

      - alert: BerthContainerDegraded
        expr: berth_container_failed_units > 0
        labels: {severity: warning}
        annotations:
          summary: The container {{ $labels.container }} on {{ $labels.instance }} has failed units

      - alert: BerthContainerDrifted
        expr: berth_container_drift > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The container {{ $labels.container }} on {{ $labels.instance }} differs from its entry

      - alert: BerthCgroupsLeaked
        expr: berth_cgroups_leaked{playbook="audit"} > 100
        labels: {severity: warning}
        annotations:
          summary: The host {{ $labels.instance }} has leaked cgroups; run the playbook cleanup

      - alert: BerthCgroupsPinned
        expr: berth_cgroups_pinned > 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: A process on {{ $labels.instance }} holds a leaked cgroup

      - alert: BerthCgroupsDying
        expr: berth_cgroups_dying > 1000
        labels: {severity: warning}
        annotations:
          summary: The kernel of {{ $labels.instance }} holds over 1000 removed cgroups
