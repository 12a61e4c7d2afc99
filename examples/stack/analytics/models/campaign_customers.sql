select v.email as contact, s.campaign, v.spent
from {{ ref('customer_value') }} as v
join {{ source('landing', 'signups') }} as s on s.address = v.email
