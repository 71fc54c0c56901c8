//! Reaches a workspace's background process, and starts it if there is none.

use std::{
    env,
    ffi::OsString,
    fs::{self, File, Permissions},
    io,
    os::{
        fd::OwnedFd,
        unix::{fs::PermissionsExt, net::UnixListener},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use kodelet_host::{
    files,
    protocol::peer::{CallError, CallOptions, Handler, Peer, Request, Transport},
};
use tokio::net::UnixStream;

use super::wire::{self, Answer, Envelope, Question};

/// A process may be leaving just as it is reached. Asking again is safe, since it runs no tool.
const ATTEMPTS: usize = 4;

pub struct Background {
    /// In a folder of its own, which is closed to other users.
    pub socket: PathBuf,
    /// With these, this program [serves](super::serve) the socket that is its standard input.
    pub arguments: Vec<OsString>,
}

struct Deaf;

impl Handler for Deaf {
    fn request(&mut self, _: Request) {}
}

impl Background {
    pub(super) async fn ask(&self, question: Question) -> Result<Answer, String> {
        let failed = |cause: &dyn std::fmt::Display| {
            format!(
                "its background process failed: {cause}. To recover, a person can run `kodelet doctor`."
            )
        };
        let envelope =
            Envelope { binary: wire::binary().map_err(|error| failed(&error))?, question };
        for _ in 0..ATTEMPTS {
            let stream = self
                .reach()
                .await
                .map_err(|error| failed(&format!("{}: {error}", self.socket.display())))?;
            let (reader, writer) = stream.into_split();
            match Peer::start(Transport::streams(reader, writer), Deaf)
                .call_named(wire::METHOD, &envelope, CallOptions::default())
                .await
            {
                Ok(Answer::Outdated {}) | Err(CallError::Closed(_)) => {}
                answer => return answer.map_err(|error| failed(&error)),
            }
        }
        Err(failed(&"it keeps ending without an answer"))
    }

    async fn reach(&self) -> io::Result<UnixStream> {
        let connect = || self.by_short_name(|name| std::os::unix::net::UnixStream::connect(name));
        let stream = match connect() {
            Ok(stream) => stream,
            Err(_) => {
                let folder = self.socket.parent().unwrap_or(&self.socket);
                files::create_private_dir(folder)?;
                fs::set_permissions(folder, Permissions::from_mode(0o700))?;
                // Of simultaneous first calls, one starts the process and the others find it.
                let turn = File::open(folder)?;
                let _turn =
                    tokio::task::spawn_blocking(move || turn.lock().map(|()| turn)).await??;
                connect().or_else(|_| self.start().and_then(|()| connect()))?
            }
        };
        stream.set_nonblocking(true)?;
        let stream = UnixStream::from_std(stream)?;
        super::server::ensure_same_user(&stream).map(|()| stream)
    }

    /// The socket is bound here and handed over, so that nobody has to wait for it to appear.
    fn start(&self) -> io::Result<()> {
        files::remove_if_present(&self.socket)?;
        let listener = self.by_short_name(|name| UnixListener::bind(name))?;
        fs::set_permissions(&self.socket, Permissions::from_mode(0o600))?;
        let mut command = Command::new(env::current_exe()?);
        command
            .args(&self.arguments)
            .stdin(OwnedFd::from(listener))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(drop)
    }

    /// A socket's address holds about 100 bytes, which a home's path may exceed.
    fn by_short_name<T>(&self, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        let before = env::current_dir();
        env::set_current_dir(self.socket.parent().unwrap_or(&self.socket))?;
        let opened = open(self.socket.file_name().unwrap_or_default().as_ref());
        before.and_then(env::set_current_dir).or_else(|_| env::set_current_dir("/")).and(opened)
    }
}
