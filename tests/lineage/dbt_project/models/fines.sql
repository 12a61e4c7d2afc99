{{ config(materialized='ephemeral') }}
select member_id, sum(fine) as owed from {{ ref('loans') }} group by member_id
