-- The kinds that get a job for each message of a topic.
create or replace view evenkeel.subscriptions as
select topic, kind, aliases, queue, priority, owner from evenkeel._subscription;
