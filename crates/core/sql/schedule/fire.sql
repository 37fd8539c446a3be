-- Follows a worker's plans: all at once, or else one by one, so that a schedule whose job is refused holds up
-- no other. That one keeps its ticks for a later try. Returns how many schedules moved, and those that failed.
create or replace function evenkeel._fire(plans jsonb, retry_seconds float8, out moved int, out refusals jsonb)
language plpgsql as $$
declare
    deadline timestamptz;
    plan jsonb;
begin
    refusals := '[]';
    begin
        moved := evenkeel._follow_plans(plans);
        return;
    exception when others then
        moved := 0;
    end;

    -- What is left after this is still due, and comes first in the next batch.
    deadline := clock_timestamp() + interval '300 milliseconds';
    for plan in select jsonb_array_elements(plans) loop
        begin
            moved := moved + evenkeel._follow_plans(jsonb_build_array(plan));
        exception when others then
            plan := plan || jsonb_build_object(
                'ticks', '[]'::jsonb, 'settled_until', null, 'error', 'cannot enqueue its job: ' || sqlerrm,
                -- A lock that was not available soon will be.
                'due_at', clock_timestamp() + make_interval(secs => case sqlstate when '55P03' then 1 else retry_seconds end));
            moved := moved + evenkeel._follow_plans(jsonb_build_array(plan));
            refusals := refusals || jsonb_build_array(plan);
        end;
        exit when clock_timestamp() > deadline;
    end loop;
end $$;
call evenkeel._pin_plans('evenkeel._fire');
