select p.title as product, sum(l.quantity) as sold, sum(o.total) as revenue
from {{ source('shop', 'order_lines') }} as l
join {{ source('shop', 'orders') }} as o on o.id = l.order_id
join {{ source('shop', 'products') }} as p on p.id = l.product_id
group by p.title
