-- Whether a job may be unfit to start although it is ready and its group has room.
create or replace function evenkeel._has_conditions(options jsonb) returns boolean
language sql immutable as $$
    select options ?| '{sequence_key,deadline}'
$$;
