# The R half of calls from R, run once by r.py. Left alone, reticulate's conversions lose what an R
# user means. Nothing here is put in the user's workspace.
local(envir = new.env(parent = baseenv()), {
  # Otherwise a data frame's NA arrives as FALSE if logical, and as -2147483648 if an integer.
  options(reticulate.pandas_use_nullable_dtypes = TRUE)

  python <- function() reticulate::import("cogsure.r", convert = FALSE)

  # What a Python user would have written.
  read <- function(x) {
    if (inherits(x, "formula")) return(deparse1(x))
    # Only in a data frame does a factor keep the order of its levels.
    if (is.factor(x) && length(x) > 1) {
      return(reticulate::py_get_item(reticulate::r_to_py(data.frame(x)), "x"))
    }
    if (is.data.frame(x)) return(python()$plain(x))
    if (is.object(x) || is.array(x)) return(x)
    if (is.list(x)) return(lapply(x, read))
    if (!is.numeric(x) && !is.logical(x)) return(x)
    if (anyNA(x)) {
      x <- replace(as.double(x), is.na(x), NaN)
    } else if (is.double(x) && all(x == round(x) & abs(x) <= .Machine$integer.max)) {
      x <- as.integer(x)
    }
    # As a list, c(low, high) would be two people, and not a range.
    if (length(x) == 2) reticulate::tuple(x[[1]], x[[2]]) else x
  }

  # A named vector would lose its names.
  argument <- function(x) {
    read(if (is.atomic(x) && !is.object(x) && !is.null(names(x))) as.list(x) else x)
  }

  member <- function(x, name) {
    # The first that can pass pandas 3's tables to R. Those before 1.38 cannot use NumPy 2.
    if (utils::packageVersion("reticulate") < "1.45") {
      stop('cogsure needs reticulate 1.45 or newer. Run install.packages("reticulate"), and ',
           "restart R.", call. = FALSE)
    }
    target <- NextMethod()
    if (!is.function(target)) return(target)
    convert <- !isFALSE(get0("convert", as.environment(x)))
    .run <- function(...) {
      both <- do.call(reticulate::py_call, c(list(python()$call, target), lapply(list(...), argument)))
      item <- function(i) reticulate::py_get_item(both, i)
      for (i in seq_len(reticulate::py_len(both) - 1L)) {
        warning(reticulate::py_to_r(item(i)), call. = FALSE)
      }
      result <- if (convert) reticulate::py_to_r(item(0L)) else item(0L)
      if (is.null(result)) invisible() else result
    }
    wrapper <- function() eval(as.call(c(.run, as.list(match.call())[-1])), parent.frame())
    # So that an editor completes the arguments, and help and a class's own members are found.
    formals(wrapper) <- formals(target)
    attributes(wrapper) <- attributes(target)
    wrapper
  }
  for (generic in c("$", "[[")) registerS3method(generic, "cogsure.r.Package", member)

  # With PyArrow installed, a table's text would stay a Python object inside the data frame.
  text <- function(x) {
    values <- reticulate::py_to_r(reticulate::py_call(reticulate::py_get_attr(x, "tolist")))
    as_text <- function(one) if (is.character(one)) one else NA_character_
    vapply(values, as_text, "", USE.NAMES = FALSE)
  }
  registerS3method("py_to_r", "pandas.arrays.ArrowStringArray", text, asNamespace("reticulate"))
  NULL
})
