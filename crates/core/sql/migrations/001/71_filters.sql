-- Which jobs to list or change. A null field lets every job through. See manage/filter.rs.
create type evenkeel._filter as (
    ids bigint[],
    queues text[],
    kinds text[],
    group_keys text[],
    sequence_keys text[],
    states text[],
    created_since timestamptz,
    created_before timestamptz,
    finished_since timestamptz,
    finished_before timestamptz,
    payload_contains jsonb,
    error_contains text
);

-- A job that starts at once and succeeds enters neither of these.
create index _scheduled_by_group on evenkeel._scheduled (group_key) where group_key <> '';
create index _finished_unsuccessful on evenkeel._finished (id) where state <> 'succeeded';
