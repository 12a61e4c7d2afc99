{% snapshot member_history %}
{{ config(unique_key='id', strategy='check', check_cols=['email']) }}
select * from {{ ref('members') }}
{% endsnapshot %}
