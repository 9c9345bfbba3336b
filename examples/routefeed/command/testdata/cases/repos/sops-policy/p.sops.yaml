---
apiVersion: ENC[AES256_GCM,data:bm/8,iv:aXY=,tag:dGFn,type:str]
kind: ENC[AES256_GCM,data:bm/8,iv:aXY=,tag:dGFn,type:str]
metadata:
  name: ENC[AES256_GCM,data:bm/8,iv:aXY=,tag:dGFn,type:str]
spec:
  targetRefs:
  - name: ENC[AES256_GCM,data:bm/8,iv:aXY=,tag:dGFn,type:str]
sops:
  mac: ENC[AES256_GCM,data:bm/8,iv:aXY=,tag:dGFn,type:str]
  version: 3.9.0
