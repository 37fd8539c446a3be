-- A job's options, with the deadline of another job, or its lack of one.
create or replace function evenkeel._with_deadline_of(options jsonb, other jsonb) returns jsonb
language sql stable as $$
    select jsonb_strip_nulls(options || jsonb_build_object('deadline', other -> 'deadline', 'deadline_ms', other -> 'deadline_ms'))
$$;
