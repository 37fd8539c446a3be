-- Has the queue's declared limits bind every claim that begins after this commits, without a wait for one in flight.
create or replace function evenkeel._pass_on_limits(queue text) returns void
language plpgsql as $$
begin
    if pg_try_advisory_xact_lock(evenkeel.lock_class(), evenkeel._queue_id(queue)) then
        perform evenkeel._copy_declared_limits(queue);
    else
        insert into evenkeel._note (queue, news) values (_pass_on_limits.queue, 'changed_declaration');
    end if;
    perform evenkeel._announce(queue);
end $$;

-- Waits for the claim that was in flight when the queue's declared limits changed, if there was one.
create or replace function evenkeel._await_declared_limits(queue text) returns void
language plpgsql as $$
#variable_conflict use_variable
begin
    if exists (select from evenkeel._note n where n.queue = queue and n.news = 'changed_declaration') then
        perform evenkeel._lock_limits(queue);
        perform evenkeel._copy_declared_limits(queue);
    end if;
end $$;
call evenkeel._pin_plans('evenkeel._await_declared_limits');

-- Copies the queue's declared limits to where claims read them. The caller holds the queue's lock.
create or replace function evenkeel._copy_declared_limits(queue text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._queue_id(queue);
begin
    delete from evenkeel._limit l where l.queue_id = queue_id and l.scope < 'group' and l.declared;
    insert into evenkeel._limit
    select l.* from (
        select jsonb_build_object('queue_id', queue_id, 'scope', d.scope, 'name', d.name, 'declared', true) || jsonb_object_agg(d.field, d.value)
        from evenkeel._declared d where d.queue = queue and d.scope in ('queue', 'groups', 'tier') group by d.scope, d.name
    ) declared(columns), jsonb_populate_record(null::evenkeel._limit, declared.columns) l;
    perform evenkeel._summarize(queue_id);
    perform evenkeel._wake_if_resource(queue_id);
end $$;
