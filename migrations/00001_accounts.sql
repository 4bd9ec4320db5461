-- +goose Up
CREATE TABLE users (
    id          text PRIMARY KEY DEFAULT gen_random_uuid()::text,
    email       text NOT NULL UNIQUE, -- lower case
    name        text NOT NULL,
    admin       boolean NOT NULL DEFAULT false,
    -- True for one row and null for the rest, so nodes that start together make one first admin.
    first_admin boolean UNIQUE CHECK (first_admin),
    created_at  timestamptz NOT NULL DEFAULT now(),
    service     boolean NOT NULL DEFAULT false,
    disabled    boolean NOT NULL DEFAULT false,

    password_hash  text CHECK (password_hash IS NULL OR NOT service),
    oidc_issuer    text,
    oidc_subject   text,
    -- An admin through a provider's group stops being one on leaving it.
    admin_by_group boolean NOT NULL DEFAULT false,
    UNIQUE (oidc_issuer, oidc_subject)
);

-- A revoked row stays: its id is what keeps a sign-in link from being used again.
CREATE TABLE credentials (
    id         text PRIMARY KEY,
    user_id    text NOT NULL REFERENCES users,
    kind       text NOT NULL CHECK (kind IN ('bearer', 'cookie', 'invitation')),
    name       text NOT NULL,
    hash       bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz
);
CREATE INDEX credentials_by_user ON credentials (user_id);
CREATE UNIQUE INDEX one_invitation_per_user ON credentials (user_id) WHERE kind = 'invitation';

CREATE TABLE password_guesses (
    key     bytea PRIMARY KEY, -- the hash of an email or an address
    count   integer NOT NULL,
    ends_at timestamptz NOT NULL
);
CREATE INDEX password_guesses_by_end ON password_guesses (ends_at);

-- One row.
CREATE TABLE signin_settings (
    settings      json NOT NULL,
    sealed_secret bytea -- bound to the issuer and the client id
);
INSERT INTO signin_settings (settings) VALUES ('{}');

CREATE TABLE workspaces (
    id         text PRIMARY KEY DEFAULT gen_random_uuid()::text,
    name       text NOT NULL,
    path       text NOT NULL,
    settings   json NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE workspace_grants (
    workspace_id text NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id           text NOT NULL,
    body         json NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, id)
);

CREATE TABLE members (
    workspace_id text NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    user_id      text NOT NULL REFERENCES users,
    role         text NOT NULL CHECK (role IN ('viewer', 'member', 'approver', 'owner')),
    by_group     boolean NOT NULL DEFAULT false, -- replaced at each sign-in through the provider
    PRIMARY KEY (workspace_id, user_id)
);
CREATE INDEX members_by_user ON members (user_id);

-- One row, which nodes poll to learn that their sockets need a review. The triggers
-- lock it before any other row, so changes to access take turns and cannot deadlock.
CREATE TABLE access_version (version bigint NOT NULL);
INSERT INTO access_version VALUES (1);

-- +goose StatementBegin
CREATE FUNCTION advance_access_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE access_version SET version = version + 1;
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER access_changes BEFORE UPDATE ON users EXECUTE FUNCTION advance_access_version();
CREATE TRIGGER access_changes BEFORE UPDATE OF revoked_at OR DELETE ON credentials EXECUTE FUNCTION advance_access_version();
CREATE TRIGGER access_changes BEFORE INSERT OR UPDATE OR DELETE ON members EXECUTE FUNCTION advance_access_version();

CREATE TABLE connections (
    id         text PRIMARY KEY,
    settings   json NOT NULL, -- everything but the key
    sealed_key bytea,         -- bound to the id and the base URL
    created_at timestamptz NOT NULL DEFAULT now()
);
