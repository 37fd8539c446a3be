-- When a debounced job is due after a duplicate that wants another time: never sooner, and within the maximum wait.
create or replace function evenkeel._pushed(created_at timestamptz, run_at timestamptz, wanted timestamptz, options jsonb)
returns timestamptz
language sql stable as $$
    select greatest(run_at, least(wanted, created_at + evenkeel._from_ms(options -> 'max_wait_ms')))
$$;
