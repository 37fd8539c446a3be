-- Acts on a batch of the queue's notes. It is stuck if one must wait for a locked job, and has more if another batch
-- can be read at once. With new limits, the queue's row has changed. The caller holds the queue's lock.
create or replace function evenkeel._read_notes(queue text, out is_stuck boolean, out has_more boolean, out has_new_limits boolean)
language plpgsql as $$
#variable_conflict use_variable
declare
    sequences bytea[];
    group_keys text[];
begin
    with first as (
        select n.ctid, sum(coalesce(cardinality(n.group_keys), 1)) over earlier as work_before
        from (select n.ctid, n.group_keys from evenkeel._note n where n.queue = queue order by n.news limit 1000) n
        window earlier as (rows between unbounded preceding and 1 preceding)
    ), read as (
        delete from evenkeel._note n
        where n.ctid = any(array(select first.ctid from first where coalesce(first.work_before, 0) < 1000))
        returning n.news, n.sequence, n.group_keys
    )
    select array(select distinct n.sequence from read n where n.sequence is not null), array(select unnest(n.group_keys) from read n),
        (select sum(coalesce(cardinality(n.group_keys), 1)) >= 1000 from read n),
        exists (select from read n where n.news = 'changed_declaration')
    into sequences, group_keys, has_more, has_new_limits;

    if has_new_limits then
        perform evenkeel._copy_declared_limits(queue);
    end if;
    is_stuck := case when sequences = '{}' then false else evenkeel._advance_sequences(queue, sequences) end;
    if group_keys <> '{}' then
        perform evenkeel._rouse(queue, group_keys);
    end if;
    has_more := has_more is true and not is_stuck;
end $$;
