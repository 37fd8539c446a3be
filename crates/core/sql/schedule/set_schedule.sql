-- Stores a schedule for a client, and tells the workers if their next poll could come too late for it.
create or replace function evenkeel._set_schedule(definition jsonb, start timestamptz, first_tick timestamptz, notify boolean)
returns void
language plpgsql as $$
declare
    longest_poll constant interval := '1 hour';
begin
    perform evenkeel._put_schedule(definition, null, start, first_tick);
    perform pg_notify(evenkeel._channel(), 'poll')
    from evenkeel._schedule s
    where (s.group_key, s.name, s.declared) = (definition ->> 'group_key', definition ->> 'name', false)
        and notify and s.due_at - start < longest_poll;
end $$;
call evenkeel._pin_plans('evenkeel._set_schedule');
