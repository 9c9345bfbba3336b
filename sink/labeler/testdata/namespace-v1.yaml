# Version 1 of the mark. Never change this file: clusters hold such objects.
metadata:
  labels:
    accessLabel: partner-access
  annotations:
    routefeed/labeler-v1.default: '{"label":"accessLabel","mapping":"partners"}'
