select count(*) as letters, max(address) as last_address from {{ ref('mailing') }}
