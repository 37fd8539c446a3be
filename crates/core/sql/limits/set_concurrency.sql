-- Sets an operator's limit for one group, or with a null key for each group of the queue. A null limit
-- clears it.
create or replace function evenkeel._set_concurrency(queue text, group_key text, concurrency int) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._lock_limits(queue);
begin
    if group_key is null then
        update evenkeel._queue q set group_concurrency = concurrency where q.id = queue_id;
    elsif concurrency is null then
        delete from evenkeel._group g where g.queue_id = queue_id and g.group_key = group_key;
    else
        insert into evenkeel._group values (queue_id, group_key, concurrency)
        on conflict on constraint _group_pkey do update set concurrency = excluded.concurrency;
    end if;
end $$;
