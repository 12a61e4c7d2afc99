{{ config(severity='warn') }}
select * from {{ ref('reminders') }} where owed > 1
