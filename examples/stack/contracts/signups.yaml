apiVersion: v3.1.0
kind: DataContract
id: signups
version: 1.0.0
status: active
schema:
  - name: signups
    description: People who asked for the newsletter. One file arrives each day.
    properties:
      - {name: address, logicalType: string, required: true}
      - {name: campaign, logicalType: string, required: true}
