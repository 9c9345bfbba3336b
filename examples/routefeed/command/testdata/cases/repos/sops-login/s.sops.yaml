---
apiVersion: v1
kind: Secret
metadata:
  name: staff
stringData:
  auth: ENC[AES256_GCM,data:bm/8,iv:aXY=,tag:dGFn,type:str]
sops:
  mac: ENC[AES256_GCM,data:bm/8,iv:aXY=,tag:dGFn,type:str]
  version: 3.9.0
