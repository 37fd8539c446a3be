-- Returns 'cancelled', 'stopping' for a job whose handler is told to stop, 'finished' or 'not_found'.
create or replace function evenkeel.cancel(id bigint) returns text
language plpgsql as $$
begin
    perform evenkeel._refuse('cancel a job', case when id is null then 'the id is null' end);
    return (
        select case when c.state is null then 'not_found' when c.state = 'running' then 'stopping' when c.changed then 'cancelled' else 'finished' end
        from evenkeel._change_one('cancel', id) c);
end $$;

-- Returns whether the job was dead or cancelled, and so is ready again.
create or replace function evenkeel.retry(id bigint) returns boolean
language plpgsql as $$
begin
    perform evenkeel._refuse('retry a job', case when id is null then 'the id is null' end);
    return (evenkeel._change_one('retry', id)).changed;
end $$;
