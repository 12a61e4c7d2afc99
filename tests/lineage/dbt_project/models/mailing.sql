{{ config(materialized='external', location='export/mailing.csv') }}
select email as address, owed from {{ ref('reminders') }}
