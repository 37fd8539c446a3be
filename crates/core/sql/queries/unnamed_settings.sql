-- The declared settings of queues that no live worker names.
select coalesce(json_agg(d order by d.queue, d.scope, d.name, d.field), '[]')::text
from (
    select d.queue, d.scope, d.name, d.field from evenkeel._declared d where d.scope <> 'kind'
    except
    select s.queue, s.scope, s.name, s.field
    from (
        select distinct on (d.digest) d.settings from evenkeel._declarer d join evenkeel._worker w on w.id = d.worker_id
        where evenkeel._holds_lease(w, now())
    ) live, jsonb_populate_recordset(null::evenkeel._declared, live.settings) s
) unnamed join evenkeel._declared d using (queue, scope, name, field)
