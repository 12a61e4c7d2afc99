select m.id, m.email, f.owed
from {{ ref('members') }} as m
join {{ ref('fines') }} as f on f.member_id = m.id
