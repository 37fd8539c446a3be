-- What the last worker to start declared of each kind that it serves, for whoever ends a job of that kind.
create table evenkeel._kind (
    queue text collate "C" not null,
    kind text collate "C" not null,
    max_attempts int not null,
    hold_sequence boolean not null,
    at_most_once boolean not null,
    on_dead_queue text,
    on_dead_kind text,
    on_dead_priority smallint,
    primary key (queue, kind)
);
