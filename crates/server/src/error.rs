//! Which error code each failure gets.

use belay_protocol::RpcError;
use belay_runtime::Error;
use belay_session::Rejection;

pub(crate) struct Failure(pub RpcError);

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn invalid(message: impl ToString) -> Self {
        Self(RpcError::new(RpcError::INVALID_PARAMS, message))
    }

    pub fn not_found(message: impl ToString) -> Self {
        Self(RpcError::new(RpcError::NOT_FOUND, message))
    }

    pub fn refused(message: impl ToString) -> Self {
        Self(RpcError::new(RpcError::REFUSED, message))
    }

    pub fn storage(message: impl ToString) -> Self {
        Self(RpcError::new(RpcError::STORAGE, message))
    }
}

impl From<Failure> for RpcError {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use belay_store::Error as Store;
        let code = match &error {
            Error::NotFound(_) | Error::Store(Store::NotFound(_) | Store::BadId(_)) => {
                RpcError::NOT_FOUND
            }
            Error::BadInput(_) | Error::Store(Store::Ambiguous { .. } | Store::QueryTooLong) => {
                RpcError::INVALID_PARAMS
            }
            Error::Store(Store::Owned { .. }) => RpcError::OWNED,
            Error::Store(_) | Error::Storage(_) => RpcError::STORAGE,
            Error::Rejected(_) | Error::Refused(_) | Error::Closed => RpcError::REFUSED,
            Error::Config(_) => RpcError::CONFIG,
        };
        Self(RpcError::new(code, error))
    }
}

impl From<Rejection> for Failure {
    fn from(rejection: Rejection) -> Self {
        Error::from(rejection).into()
    }
}

impl From<belay_config::Error> for Failure {
    fn from(error: belay_config::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<belay_memory::MemoryError> for Failure {
    fn from(error: belay_memory::MemoryError) -> Self {
        use belay_memory::MemoryError::*;
        match error {
            Invalid(_) => Self::invalid(error),
            Unknown(_) => Self::not_found(error),
            Duplicate(_) | Full(_) => Self::refused(error),
            _ => Self::storage(error),
        }
    }
}
