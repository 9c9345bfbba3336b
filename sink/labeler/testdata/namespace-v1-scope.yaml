# Version 1 of the mark, by Kyma's rule with the value {.spec.accessLabel} ?? {.spec.other}.
# Never change this file: clusters hold such objects.
metadata:
  labels:
    accessLabel: partner-access
  annotations:
    routefeed/labeler-v1.default: '{"label":"accessLabel","mapping":"partners","rule":"aa4d02d094fd"}'
