-- Each message of a topic becomes one job for each of its rows. No two rows of a topic share a name, be it kind or alias.
create table evenkeel._subscription (
    topic text collate "C" not null,
    kind text collate "C" not null,
    aliases text[] collate "C" not null,
    queue text collate "C" not null,
    priority smallint not null,
    primary key (topic, kind)
);
