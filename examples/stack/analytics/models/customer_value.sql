select c.id, lower(c.email) as email, c.country, sum(o.total) as spent
from {{ source('shop', 'customers') }} as c
join {{ source('shop', 'orders') }} as o on o.customer_id = c.id
group by c.id, c.email, c.country
