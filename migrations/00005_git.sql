-- +goose Up
ALTER TABLE workspaces
    ADD COLUMN remote_url        text    NOT NULL DEFAULT '',
    ADD COLUMN sealed_credential bytea, -- bound to the id and the URL
    -- Keel made the folder from the remote, which is then also where worktrees start.
    ADD COLUMN cloned            boolean NOT NULL DEFAULT false;
