{{ config(materialized='external', location='../exports/mailing.csv') }}
select contact as recipient, campaign
from {{ ref('campaign_customers') }}
