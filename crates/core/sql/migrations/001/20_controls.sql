-- A group starts nothing until the latest of its rows. They are only inserted, so that nobody waits for a claim.
create table evenkeel._snooze (
    queue_id int not null,
    group_key text collate "C" not null,
    until timestamptz not null
);
create index _snooze_by_group on evenkeel._snooze (queue_id, group_key, until);
