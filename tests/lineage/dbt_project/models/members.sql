select id, full_name, email from {{ source('landing', 'members') }}
